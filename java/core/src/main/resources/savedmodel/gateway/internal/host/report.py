"""PythonFinder.java runs this in each Python that it tries, which may be of any age."""

import sys

if sys.path[0] == "":  # the working folder, whose code is not ours to run
    del sys.path[0]
try:
    from gateway._environment import report  # every release has this name
except ImportError as error:
    sys.exit("savedmodel-gateway is not installed in it (" + str(error) + ").")
report()
