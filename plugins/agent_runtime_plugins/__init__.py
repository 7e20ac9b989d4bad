"""The built-in plugins. They are loaded by entry point, like any third party's."""
