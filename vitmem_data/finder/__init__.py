"""The duplicate finder: describe each image, retrieve its neighbours, then align and compare the pixels."""

METHOD = 1  # raise it with any change to what the finder computes: it names every cache
