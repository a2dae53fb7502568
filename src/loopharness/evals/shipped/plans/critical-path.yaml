description: The smoke plan, and what an unattended run depends on most.
includes: all
tags: [smoke, critical-path]
