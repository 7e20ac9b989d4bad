"""Plans, episode scripts, and improving the skills that they depend on."""
