"""The duplicate finder: describe each image, retrieve its neighbours, then align and compare the pixels."""

# Raise one with any change to what its stage computes. They name the caches.
DESCRIPTION = 3
VERIFICATION = 4
SHARED = 0.6  # of one image, which must lie in the other for the two to show the same thing
METHOD = f"{DESCRIPTION}.{VERIFICATION}"
