"""usage: lightgbm_csv.py TRAIN TEST THREADS

Has LightGBM load a CSV file of waveform rows with its own reader, and fit it with its defaults.
Prints the seconds until it has loaded and until it has fitted, its peak memory in MiB by then, and
its accuracy on the second file.
"""

import resource
import sys
import time


def main(train: str, test: str, threads: str) -> None:
    start = time.perf_counter()
    import lightgbm
    import numpy as np

    settings = {"objective": "multiclass", "num_class": 3, "num_threads": int(threads)}
    settings |= {"header": True, "label_column": "name:class", "verbose": -1}
    rows = lightgbm.Dataset(train, params=settings).construct()
    loaded = time.perf_counter() - start
    model = lightgbm.train(settings, rows)
    fitted = time.perf_counter() - start
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    cells = np.loadtxt(test, delimiter=",", skiprows=1)
    predicted = np.argmax(model.predict(cells[:, :-1]), axis=1)
    print(loaded, fitted, peak_mb, np.mean(predicted == cells[:, -1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
