"""Does paying a learning Renegade to survive make it win?"""
