"""Every value of the detector that was chosen by hand, with its unit and its source.

A level is a natural logarithm of conductance, so a difference of 0.1 is about 10%. "Measured"
means on the public recordings that docs/detection.md names. "Assumed" has no such evidence.
"""

# Health
OPEN_COUNTS = 2.5  # an unplugged input reads 0, with half a count of noise (assumed)
COARSE_COUNTS = 10.0  # below this, one count is over 10%; a healthy MQ-3 read 22 (measured)
NOISY_SHARE = 0.008  # jitter over the supply: healthy 0.005 at most, ripple 0.012 (measured)
JITTER_MEMORY_S = 60.0  # long enough that one puff or supply dip is not noise (assumed)
STUCK_S = 120.0  # a sensor that moved with every sample never rested over 46 s (measured)
QUIET_STUCK_S = 1800.0  # a quiet sensor held one count for 15 minutes (measured)
FROZEN_S = 30.0  # from power-on; real boards held every reading for 9 s at most (measured)
STEP = 0.2  # level: loose contacts stepped by 0.15 (measured); vapour needs several samples
ECHO_SHARE = 0.7  # of its own noise, by which a floating input differs from its neighbour (assumed)
COLD = 2.3  # level under the usual: real days differ by 1.8 (measured), a cold sensor 3 (assumed)
SUPPLY_TOLERANCE = 0.12  # share: the reference divider's and the regulator's tolerances together
FAST_SAMPLE_S = 2.5  # between slower samples, real air moves as much as noise does (measured)
SLOWEST_SAMPLE_S = 30.0  # a longer wait for a sample is a gap, however regular it is

# Warm-up
SETTLED = 0.05  # level still to fall: a tenth of the faintest exposure that is looked for
RISING_S = 180.0  # sensors that warm up by rising have done most of it by then (measured)
SLOWEST_SURGE_S = 150.0  # time constant of the surge after weeks of parking (assumed)

# Clean air over many days
DAY_SPREAD = 0.2  # level: an MQ-3's days spanned 2.4x (measured), taken as 4 standard deviations
PRIOR_DAYS = 6.0  # that spread counts for this many days beside the owner's own (assumed)
REACH = 3.5  # standard deviations: a later day read 1.6x the highest of the first few (measured)
LEARNING_DRIVES = 10  # the range is then known to within about 6%
TEACHES_AFTER_S = 300.0  # a shorter drive is mostly warm-up (measured)
AGEING = 0.2  # level by which later drives may raise the range: under half a faint exposure
OWN_DAY = 0.7  # level by which one sensor's day may differ from the others' (measured)

# Exposures
DRAUGHT = 0.35  # level: an open window takes up to 26% off (measured), and a little for wander
WEATHER_PER_S = 0.05 / 60  # level: the datasheet's -10 to 20 C within ten minutes
RELEASE = 0.3  # level: an hour's wander on a moving car is 13% (measured); this is over twice that
MIXING_S = 300.0  # vapour has spread through a ventilated cabin by then (12 air changes an hour)
SMOOTHING_S = 20.0  # about the sensors' own response time (measured)
LEVEL = 0.02  # level: clean air's wander over three minutes (measured)
SAME_PATTERN = 0.08  # level: sensors' days differ among themselves by 0.11 (measured)
