"""What goes into the output folder. The Python here runs on CPython and on MicroPython, with no installed package."""
