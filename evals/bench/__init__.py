"""The benchmarks behind `asusual bench`. They measure speed and resource use, and the guard's accuracy.

Where there is a comparable tool (browser-use, mem0), both are measured in the same run and reported as a ratio, which
depends less on the machine.
"""
