"""Every method, through every interface, at every size, on inputs that nothing was tuned to."""
