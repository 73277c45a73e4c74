"""Built programs and libraries, which are read and never run."""
