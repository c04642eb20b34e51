import json

import numpy as np
import pytest
from PIL import Image

from owod_ros.errors import InputError
from owod_ros.images import read_image
from second_look_training.datasets import load_dataset

IMAGE = object()
ROW, NAMES = "1 0.3 0.4 0.4 0.4\n", "names: [no, café cup]"
VOC = """<annotation><size><width>200</width><height>100</height></size><object><name>café cup</name>
<part><name>handle</name></part><bndbox><xmin>20</xmin><ymin>20</ymin><xmax>100.0</xmax><ymax>60</ymax></bndbox>
</object></annotation>"""


def coco(file_name="a.jpg", **changes):
    box = {"image_id": 7, "category_id": 3, "bbox": [20, 20, 80, 40]}
    document = {
        "images": [{"id": 7, "file_name": file_name, "width": 200, "height": 100}],
        "categories": [{"id": 0, "name": "dummy"}, {"id": 3, "name": "café cup"}],
        "annotations": [box, {**box, "iscrowd": 1}, {**box, "bbox": [5, 5, 0, 0]}],
    }
    return json.dumps(document | changes)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is IMAGE:
            Image.new("RGB", (200, 100)).save(folder / name)
        else:
            (folder / name).write_bytes(content.encode())


ROBOFLOW_YOLO = {"data.yaml": NAMES, "train/images/a.jpg": IMAGE, "train/labels/a.txt": ROW}
ROBOFLOW_COCO = {"train/_annotations.coco.json": coco(), "train/a.jpg": IMAGE}
LAYOUTS = {
    "Roboflow YOLO": ROBOFLOW_YOLO,
    "Ultralytics": {
        "set.yaml": "names:\n  0: x\n  1: café cup",
        "images/train/a.JPG": IMAGE,
        "labels/train/a.txt": ROW,
    },
    "Label Studio YOLO": {
        "classes.txt": "x\ncafé cup\n",
        "notes.json": "{}",
        "images/a.png": IMAGE,
        "labels/a.txt": ROW,
    },
    "CVAT YOLO": {"obj.names": "x\ncafé cup", "obj_train_data/a.jpg": IMAGE, "obj_train_data/a.txt": ROW},
    "BOM and CRLF": {
        **ROBOFLOW_YOLO,
        "data.yaml": f"\ufeff{NAMES}\r\n",
        "train/labels/a.txt": f"\ufeff{ROW[:-1]}\r\n\r\n",
    },
    "polygon": {**ROBOFLOW_YOLO, "train/labels/a.txt": "1 0.1 0.2 0.5 0.2 0.3 0.6\n0 0.5 0.5 0 0"},
    "no or empty labels": {
        **ROBOFLOW_YOLO,
        "train/images/b.jpg": IMAGE,
        "train/images/c.jpg": IMAGE,
        "train/labels/c.txt": "",
        "train/images/._a.jpg": "from macOS",
    },
    "Roboflow COCO": ROBOFLOW_COCO,
    "CVAT COCO": {"annotations/instances_default.json": coco(), "images/default/a.jpg": IMAGE},
    "CVAT COCO with subsets": {"annotations/instances_Train.json": coco(), "images/Train/a.jpg": IMAGE},
    "Label Studio COCO": {"result.json": coco("..\\media\\a.jpg"), "images/a.jpg": IMAGE},
    "Roboflow VOC": {"train/a.jpg": IMAGE, "train/a.xml": VOC},
    "Label Studio VOC": {"images/a.jpg": IMAGE, "Annotations/a.xml": VOC},
    "VOC devkit": {
        "JPEGImages/a.jpg": IMAGE,
        "JPEGImages/b.jpg": IMAGE,
        "Annotations/a.xml": VOC,
        "Annotations/b.xml": VOC,
        "ImageSets/Main/train.txt": "a\n",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_the_same(tmp_path, layout):
    write(tmp_path, LAYOUTS[layout])
    dataset = load_dataset(tmp_path, "train")
    assert [label for sample in dataset.samples for label in sample.labels] == ["café cup"]
    np.testing.assert_allclose(dataset.samples[0].boxes, [[0.1, 0.2, 0.5, 0.6]], atol=1e-6)
    assert dataset.resolve([]) == dataset.resolve(["CAFE\u0301_cup"]) == ["café cup"]


def test_valid_stands_in_for_test_but_training_data_never_does(tmp_path):
    write(tmp_path, ROBOFLOW_YOLO)
    with pytest.raises(InputError, match="no test split"):
        load_dataset(tmp_path, "test")
    write(tmp_path, {"valid/images/b.jpg": IMAGE, "valid/labels/b.txt": ROW})
    assert load_dataset(tmp_path, "test").samples[0].image.name == "b.jpg"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({**ROBOFLOW_YOLO, "train/labels/a.txt": "5 0.1 0.1 0.1 0.1"}, "a.txt, line 1: class 5"),
        ({**ROBOFLOW_YOLO, "train/labels/a.txt": "0 20 20 80 40"}, "a.txt, line 1: .*fractions"),
        ({**ROBOFLOW_YOLO, "train/labels/a.txt": "0 0,1 0,1 0,1 0,1"}, "a.txt, line 1: expected numbers"),
        ({**ROBOFLOW_YOLO, "data.yaml": "nc: 2"}, "data.yaml: `names`"),
        ({**ROBOFLOW_COCO, "train/a.jpg": "text"}, "a.jpg: not an image"),
        ({"train/x.json": coco(images=[{"id": 1}, {"id": 1}])}, "x.json: two images share the id 1"),
        ({"train/x.json": coco()}, "x.json: names the image a.jpg"),
        ({"train/x.json": "{"}, "x.json: not valid JSON"),
        ({"train/a.jpg": IMAGE, "train/a.xml": VOC.replace("200", "50")}, "a.xml: says a.jpg is 50x100"),
    ],
)
def test_bad_data_names_the_file_and_the_cause(tmp_path, files, message):
    write(tmp_path, files)
    with pytest.raises(InputError, match=message):
        load_dataset(tmp_path, "train")


def test_a_misspelt_class_gets_a_suggestion(tmp_path):
    write(tmp_path, ROBOFLOW_COCO)
    with pytest.raises(InputError, match="did you mean 'café cup'"):
        load_dataset(tmp_path, "train").resolve(["cafe cop"])


def test_grey_rgba_16_bit_and_rotated_images_read_the_same(tmp_path):
    grey = np.random.default_rng(0).integers(0, 256, (20, 30), np.uint8)
    image, exif = Image.fromarray(grey), Image.Exif()
    exif[0x0112] = 6
    image.save(tmp_path / "grey.png")
    image.convert("RGBA").save(tmp_path / "rgba.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    image.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "turned.png", exif=exif)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_image(path), np.dstack([grey] * 3), path.name)
