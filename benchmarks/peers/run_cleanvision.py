"""Write cleanvision's issues for the images in a folder: run_cleanvision.py FOLDER OUT.csv"""

import sys

from cleanvision import Imagelab

if __name__ == "__main__":
    lab = Imagelab(data_path=sys.argv[1])
    kinds = ("dark", "light", "low_information", "blurry", "odd_size")
    lab.find_issues({kind: {} for kind in kinds}, n_jobs=1, verbose=False)
    lab.issues.to_csv(sys.argv[2])
