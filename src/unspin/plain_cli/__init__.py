"""The commands that need only the standard library, so that the plugin can run them."""
