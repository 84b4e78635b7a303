"""The `calcourse` command, the data loaders, the lessons and the site."""
