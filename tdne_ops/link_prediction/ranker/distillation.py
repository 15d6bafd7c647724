"""Knowledge distillation: train an ensemble of teacher MLPs, and one student on their logits.

An ensemble ranks with less variance than one MLP, and the student scores at the cost of one.

References
----------
G. Hinton, O. Vinyals and J. Dean, "Distilling the Knowledge in a Neural Network",
arXiv:1503.02531, 2015. Regression on logits is the high-temperature limit of their method.
"""

from dataclasses import dataclass

import numpy as np

from tdne_ops.backends.cpu import CpuBackend
from tdne_ops.link_prediction.ranker.adam import FitOptions, Loss, fit_mlp
from tdne_ops.link_prediction.ranker.mlp import MLP


@dataclass(frozen=True)
class DistillationOptions:
    """The hyperparameters of the teachers and the student.

    The step count and the weight decay depend on the number of positives. With few of them, long
    or unregularized training would memorize which nodes have a held-out edge.
    """

    teacher_unit_count: int = 32  # of the hidden layer
    student_unit_count: int = 48  # of the hidden layer
    positives_per_step: int = 6  # a teacher takes one step for this many positives
    step_count_range: tuple[int, int] = (250, 2400)  # clips a teacher's step count
    min_student_step_count: int = 600  # above this, it equals a teacher's step count
    weight_decay_numerator: float = 1e5  # divided by the squared number of positives
    weight_decay_range: tuple[float, float] = (1.8e-4, 4e-3)  # clips a teacher's weight decay
    student_decay_divisor: float = 10  # the student's weight decay is this much lower
    student_weight_exponent: float = 0.35  # a row's weight is min(teacher odds, 1) to this power

    def resolve(self, positive_count: int) -> tuple[FitOptions, FitOptions]:
        """Return the options of a teacher and of the student."""
        step_count = int(np.clip(positive_count / self.positives_per_step, *self.step_count_range))
        weight_decay = float(
            np.clip(self.weight_decay_numerator / positive_count**2, *self.weight_decay_range)
        )
        teacher = FitOptions(Loss.LOG, self.teacher_unit_count, step_count, weight_decay)
        student = FitOptions(
            Loss.SQUARED,
            self.student_unit_count,
            max(step_count, self.min_student_step_count),
            weight_decay / self.student_decay_divisor,
        )
        return teacher, student


DEFAULT_DISTILLATION = DistillationOptions()


def distill_ensemble(
    inputs: np.ndarray,
    labels: np.ndarray,
    sample_weights: np.ndarray,
    teacher_count: int,
    rng: np.random.Generator,
    backend: CpuBackend,
    options: DistillationOptions = DEFAULT_DISTILLATION,
) -> MLP:
    """Train `teacher_count` MLPs in parallel, and return a student fitted to their mean logit.

    The rows of `inputs` must be standardized and shuffled.
    """
    teacher_options, student_options = options.resolve(int(labels.sum()))

    def compute_teacher_logits(teacher_rng: np.random.Generator) -> np.ndarray:
        teacher = fit_mlp(inputs, labels, sample_weights, teacher_options, teacher_rng)
        return teacher(inputs)

    teacher_logits = backend.pool.starmap(compute_teacher_logits, zip(rng.spawn(teacher_count)))
    mean_logits = np.mean(teacher_logits, axis=0)
    student_weights = np.exp(options.student_weight_exponent * np.minimum(mean_logits, 0))
    return fit_mlp(inputs, mean_logits, student_weights, student_options, rng)
