"""The shipped bundles, each in a folder with the recipe that makes it."""
