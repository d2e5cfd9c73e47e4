"""Score image methods on the validation split, each over the same grid of temperatures.

This is how the default temperatures were chosen. It never looks at the test split.
"""

import argparse

import contrastlab as cl

TEMPERATURES = (0.1, 0.2, 0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+", help="class names, such as SimCLR MoCo")
    parser.add_argument("--steps", type=int, default=400)
    arguments = parser.parse_args()
    data = cl.load_images("scenes")
    for name in arguments.methods:
        for temperature in TEMPERATURES:
            method = getattr(cl, name)(cl.SmallCNN(), temperature=temperature)
            cl.train(method, data.train, steps=arguments.steps)
            scores = cl.evaluate_encoder(method.encoder, data, split="val")
            print(
                f"{name}, temperature {temperature}: "
                f"linear {scores['linear']:.1%}, kNN {scores['knn']:.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
