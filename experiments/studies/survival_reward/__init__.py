"""Does a reward for surviving help a learning Renegade win?"""
