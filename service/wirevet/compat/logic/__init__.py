"""Finding a JSON value that satisfies a formula, or proving that there is none.

OLD is contained in NEW exactly when no value satisfies `OLD and not NEW`, so one search gives both
the proof and the counterexample. Every search here keeps one rule: it returns None only when no
value exists. When it merely fails to find one, it returns a guess, and says why in `doubt`.
"""
