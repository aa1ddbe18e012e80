"""What it takes to run a part that a user wrote.

files     imports it from its file, anew after any edit
session   hands a class that has no file of its own to other processes
classes   checks its class, and fills in what a plain class statement leaves out
guard     checks its every call
blame     turns its exceptions into messages that name the user's line
"""
