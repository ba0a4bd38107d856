"""How closely each verb keeps to its limits on large inputs: `python -m benchmarks.limits [NAME ...]`.

Every module here has `JOBS`, a dictionary from a job's name to a function that builds a large input. That function
returns another, which takes `time_limit=` and runs the verb on the input.
"""
