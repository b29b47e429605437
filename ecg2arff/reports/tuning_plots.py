"""Pictures of fine-tuning."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..models.finetune.results import Tuning
from .plots import BLUE, ORANGE, Plot, confusion_plot, render, roc_plot
from .tables import percent


def tuning_plots(tuning: Tuning) -> list[Plot]:
    plots = [_loss_plot(tuning)]
    if scores := tuning.scores:

        def title(what: str) -> list[str]:
            return [f"{what}, {tuning.recipe.net}: {tuning.title}", tuning.scoring]

        plots += [
            confusion_plot(title("Confusion matrix"), tuning.classes, scores.confusions[0]),
            roc_plot(title("ROC curves"), tuning.classes, scores),
            speed_plot([tuning]),
        ]
    return plots


def _loss_plot(tuning: Tuning) -> Plot:
    runs = tuning.curves
    columns = min(len(runs), 3)
    rows = -(-len(runs) // columns)

    def draw(figure: Figure) -> None:
        for position, (name, curves) in enumerate(runs.items(), start=1):
            axes = figure.add_subplot(rows, columns, position)
            epochs = np.arange(len(curves.train_loss)) + 1
            axes.plot(epochs, curves.train_loss, ".-", color=BLUE, label="Training")
            if curves.validation_loss:
                axes.plot(epochs, curves.validation_loss, ".-", color=ORANGE, label="Validation")
            axes.axvline(curves.kept_epoch, linestyle=":", color="0.5", label="Kept")
            axes.set(title=name, xlabel="Epoch", ylabel="Cross-entropy", ylim=(0, None))
            axes.locator_params(axis="x", integer=True, min_n_ticks=1)
        figure.axes[0].legend()

    title = [f"Loss curves, {tuning.recipe.net}: {tuning.title}"]
    return render("loss", title, (max(6.5, 3.5 * columns), 1 + 3 * rows), draw)


def speed_plot(tunings: Sequence[Tuning]) -> Plot:
    """One panel for each number of classes."""
    tasks = list(dict.fromkeys(len(tuning.classes) for tuning in tunings))
    slowest = 1000 * max(tuning.seconds_an_image for tuning in tunings)
    nets = list(dict.fromkeys(tuning.recipe.net for tuning in tunings))

    def draw(figure: Figure) -> None:
        panels = dict(zip(tasks, figure.subplots(1, len(tasks), squeeze=False)[0], strict=True))
        for tuning in tunings:
            accuracy, net = percent(tuning.figures.accuracy), tuning.recipe.net
            spread = [[accuracy.value - accuracy.low], [accuracy.high - accuracy.value]]
            panels[len(tuning.classes)].errorbar(
                1000 * tuning.seconds_an_image,
                accuracy.value,
                spread,
                fmt="o",
                capsize=3,
                color=f"C{nets.index(net)}",
                label=net,
            )
        for classes, axes in panels.items():
            axes.set(title=f"{classes} classes", xlim=(0, 1.15 * slowest))
            axes.set(xlabel="Milliseconds an image", ylabel="Accuracy %, with 95% interval")
            axes.legend(fontsize=8)

    first = tunings[0]
    title = [
        f"Accuracy against time on {first.final.device}: {first.title}",
        first.strictness.label,
    ]
    return render("speed", title, (max(6.5, 3.8 * len(tasks)), 4), draw)
