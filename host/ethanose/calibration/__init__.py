"""Learning from recordings with numpy alone, so that it runs on a unit as well as a laptop.

A few terms recur. A level is the natural logarithm of a sensor's conductance. The clean-air range
is what each sensor reads on ordinary days. To plant an exposure is to add made-up vapour to a clean
recording, which is then called its host.
"""
