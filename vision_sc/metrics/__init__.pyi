from ._c_prime import c_prime as c_prime
