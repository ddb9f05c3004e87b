"""Detection, segmentation, and the random operators that serve them."""

import numpy as np

BOXES = 8  # COCO averages 7 to an image
LABELS = np.arange(1, BOXES + 1, dtype=np.int32)
SSD_CROP = {"scaling": [0.3, 1.0], "aspect_ratio": [0.5, 2.0], "thresholds": [0, 0.1, 0.3, 0.5, 0.7, 0.9]}


def corners(rng, count):
    return np.sort(rng.random((count, 2, 2), np.float32), axis=1).reshape(count, 4)


def boxes(rng):
    return corners(rng, BOXES), ""


def image(rng):
    return rng.integers(0, 256, (480, 640, 3), np.uint8), "HWC"


def organs(rng):
    """A label volume with a few balls of two classes."""
    z, y, x = np.ogrid[:96, :128, :128]
    labels = np.zeros((96, 128, 128), np.uint8)
    for label, radius in ((1, 30), (1, 22), (2, 9), (2, 5)):
        centre = rng.uniform(radius, np.subtract(labels.shape, radius))
        labels[(z - centre[0]) ** 2 + (y - centre[1]) ** 2 + (x - centre[2]) ** 2 < radius**2] = label
    return labels, "DHW"


def vertices(rng):
    return rng.random((24 * BOXES, 2), np.float32), ""


def box_encoder(fn, types, x):
    anchors = corners(np.random.default_rng(0), 8732).ravel().tolist()  # as many as SSD300 has
    return fn.box_encoder(x, types.Constant(LABELS), anchors=anchors, offset=True)[0]


def select_masks(fn, types, x):
    polygons = np.int32([[mask, 24 * mask, 24 * mask + 24] for mask in range(BOXES)])
    return fn.segmentation.select_masks(types.Constant(LABELS[:5]), types.Constant(polygons), x)[1]


def ssd_random_crop(fn, types, x):
    return fn.ssd_random_crop(x, types.Constant(corners(np.random.default_rng(0), BOXES)), types.Constant(LABELS))[0]


def roi_random_crop(fn, types, x):
    return fn.roi_random_crop(x, crop_shape=[64, 2], roi_start=[20, 0], roi_shape=[30, 2])


CASES = {
    "bb_flip": (boxes, lambda fn, types, x: fn.bb_flip(x, ltrb=True)),
    "bbox_paste": (boxes, lambda fn, types, x: fn.bbox_paste(x, ratio=2.0, ltrb=True)),
    "bbox_rotate": (boxes, lambda fn, types, x: fn.bbox_rotate(x, angle=20.0, input_shape=[480, 640])),
    "box_encoder": (boxes, box_encoder),
    "random_bbox_crop": (boxes, lambda fn, types, x: fn.random_bbox_crop(x, num_attempts=50, **SSD_CROP)[2]),
    "ssd_random_crop": (image, ssd_random_crop),
    "random_mask_pixel": (organs, lambda fn, types, x: fn.segmentation.random_mask_pixel(x, foreground=1)),
    "random_object_bbox": (organs, lambda fn, types, x: fn.segmentation.random_object_bbox(x, k_largest=2)[0]),
    "select_masks": (vertices, select_masks),
    "roi_random_crop": (vertices, roi_random_crop),
    "random_crop_generator": (
        lambda rng: (np.int64([480, 640, 3]), ""),
        lambda fn, types, x: fn.random_crop_generator(x)[0],
    ),
    "random.choice": (vertices, lambda fn, types, x: fn.random.choice(x, shape=[100])),
    "random.beta": (vertices, lambda fn, types, x: fn.random.beta(x, alpha=0.4, beta=0.4)),
}
