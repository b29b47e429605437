"""The papers that a methods paragraph may cite."""

from dataclasses import dataclass, field

_PAPERS = {
    "forest": "Breiman L. Random forests. Machine Learning 2001;45(1):5-32.",
    "smote": "Chawla NV, Bowyer KW, Hall LO, Kegelmeyer WP. SMOTE: synthetic minority "
    "over-sampling technique. Journal of Artificial Intelligence Research 2002;16:321-357.",
    "pso": "Kennedy J, Eberhart RC. Particle swarm optimization. Proceedings of the IEEE "
    "International Conference on Neural Networks 1995:1942-1948.",
    "fcbf": "Yu L, Liu H. Feature selection for high-dimensional data: a fast correlation-based "
    "filter solution. Proceedings of the 20th International Conference on Machine Learning "
    "2003:856-863.",
    "lda": "Ledoit O, Wolf M. A well-conditioned estimator for large-dimensional covariance "
    "matrices. Journal of Multivariate Analysis 2004;88(2):365-411.",
    "bootstrap": "Rubin DB. The Bayesian bootstrap. The Annals of Statistics 1981;9(1):130-134.",
    "optimism": "Tsamardinos I, Greasidou E, Borboudakis G. Bootstrapping the out-of-sample "
    "predictions for efficient and accurate cross-validation. Machine Learning "
    "2018;107(12):1895-1922.",
    "vgg": "Simonyan K, Zisserman A. Very deep convolutional networks for large-scale image "
    "recognition. arXiv:1409.1556.",
    "resnet": "He K, Zhang X, Ren S, Sun J. Deep residual learning for image recognition. "
    "arXiv:1512.03385.",
}


@dataclass
class References:
    """Numbers papers in the order in which they are first cited."""

    _cited: list[str] = field(default_factory=list)

    def __call__(self, subject: str) -> str:
        """Return ' [3]', or nothing if there is no paper. 'vgg16' is about 'vgg'."""
        if not (key := next((key for key in _PAPERS if subject.startswith(key)), None)):
            return ""
        if key not in self._cited:
            self._cited.append(key)
        return f" [{self._cited.index(key) + 1}]"

    @property
    def listed(self) -> list[str]:
        return [_PAPERS[key] for key in self._cited]
