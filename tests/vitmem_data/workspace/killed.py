"""`python killed.py PATTERN N WORD...` runs a vitmem command, and kills it at the Nth of its steps that match.

A step is the opening or renaming of a file, or an SQL statement. Unlike a kill after some time, this one can't miss.
"""

import os
import re
import signal
import sqlite3
import sys
from itertools import count

from vitmem.cli import main

pattern, fatal, matches, connect = re.compile(sys.argv.pop(1)), int(sys.argv.pop(1)), count(1), sqlite3.connect


def step(description):
    if pattern.search(description) and next(matches) == fatal:
        os.kill(os.getpid(), signal.SIGKILL)


def audit(event, arguments):
    if event == "open":
        step(f"open {arguments[0]}")
    elif event == "os.rename":
        step(f"rename to {arguments[1]}")


def traced(*arguments, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(step)
    return db


sqlite3.connect = traced
sys.addaudithook(audit)
main()
