# /// script
# dependencies = ["agentspeak"]
# ///
"""Runs a program on python-agentspeak, and ends with the CPU seconds that it took, loading aside."""

import sys
import time

import agentspeak.runtime
import agentspeak.stdlib

path, *names = sys.argv[1:]
environment = agentspeak.runtime.Environment()
for name in names:
    with open(path) as source:
        environment.build_agent(source, agentspeak.stdlib.actions, name=name)
start = time.process_time()
environment.run()
print(time.process_time() - start)
