"""In Walker mode, how little must a Walker's win pay, before the living fight to stay alive?"""
