"""What tests share with `bots.py`, which a server loads as a module of its own."""

import threading

may_answer = threading.Event()
endings = []
