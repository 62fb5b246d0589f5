"""The paper's 72 states. An array over them has K down its rows and alpha along its columns."""

K_VALUES = tuple(range(2, 11))
ALPHA_VALUES = tuple(1000.0 * step for step in range(1, 9))
SHAPE = (len(K_VALUES), len(ALPHA_VALUES))
STATES = tuple((k, alpha) for k in K_VALUES for alpha in ALPHA_VALUES)
