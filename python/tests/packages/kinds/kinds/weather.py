from numpy.random import rand


def gust():
    return rand()
