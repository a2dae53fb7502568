"""What hooks/run starts. Python compiles a script each time, whereas a module comes from cached bytecode."""

import sys

source = __file__.rsplit("/", 3)[0]
sys.path.insert(0, source)
try:
    from loopharness.hooks.client import main
except Exception:  # a damaged cache must not let a tool run
    import runpy

    runpy.run_path(f"{source}/loopharness/hooks/client.py", run_name="__main__")
else:
    main()
