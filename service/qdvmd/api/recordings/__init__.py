"""Recordings over HTTP: a file goes in, and its verdict comes out with the curves behind it."""
