"""What it takes to accuse a part: one set for every machine. docs/envelope.md says how each was fixed."""

# Deep harmonics.
FUNDAMENTAL_DB = 11.0
OVERTONE_DB = 9.0
FUNDAMENTAL_SHARE = 0.25  # of the family's depth
OVERTONE_SHARE = 0.2  # of the fundamental's depth
# A sound bearing can modulate one narrow resonance deeply, but only impacts modulate a wide band. The depth
# that a family needs falls between these two with the square root of the band's width.
NARROW_BAND_HZ = 800.0
NARROW_BAND_DEPTH = 1.3
WIDE_BAND_DEPTH = 0.65

# Many sidebands, out of five harmonics with two on either side of each.
SIDEBAND_DEPTH = 0.1
SIDEBAND_LINES = 9
SIDEBAND_HARMONICS = 4
TURNING_LOAD_DEPTH = 0.2  # of the same band's line at shaft speed

# Bursts: the swing of the spectrum's level, from its mean, that repeats at the ball frequency.
FIRST_ECHO_DB = 1.2
SECOND_ECHO_DB = 0.8
FADED_SHARE = 0.5  # the fourth echo over the first
ECHO_DEVIATIONS = 8.0
ECHO_SHARE_WITH_CAGE = 0.6
FIRST_HUMP_DB = 1.0
HUMP_CREST = 6.0  # a hump's highest point over its median; more, and it is the foot of a sharp line

# The fundamental's depth over that of the shaft harmonics on either side of it.
KNOCK_SHARE = 0.5
# With the speed unmeasured, how near its expected frequency a line must be not to pass for a shaft harmonic.
ON_TIME_SHARE = 0.005

# Lines between a family's own that are this share as deep make it part of a slower knock.
SLOWER_RHYTHM_SHARE = 0.7
