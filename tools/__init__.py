"""Scripts for developers, which are not installed with the library."""
