"""torchvision's transforms on stoker's operators. The functional forms are in `v2.functional`."""

from stoker.experimental.torchvision._color import ColorJitter, GaussianBlur, Grayscale, Normalize, RandomGrayscale
from stoker.experimental.torchvision._crops import CenterCrop, Pad, RandomCrop, RandomHorizontalFlip, RandomVerticalFlip
from stoker.experimental.torchvision._resize import InterpolationMode, RandomResizedCrop, Resize
from stoker.experimental.torchvision._transform import Compose, PILToTensor, RandomApply, ToPILImage, ToPureTensor

__all__ = [
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "Grayscale",
    "InterpolationMode",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandomApply",
    "RandomCrop",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "ToPILImage",
    "ToPureTensor",
]
