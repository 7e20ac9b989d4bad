"""What people give a task: labels, demonstrations, and their judgement in blind trials."""
