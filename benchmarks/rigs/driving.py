"""A detector's memory after some drives."""

from ethanose.detection import Detector
from ethanose.simulation import simulate


def memory_after(model, drives, car):
    memory = None
    for drive in range(drives):
        detector = Detector(model, memory=memory)
        detector.feed(simulate("clean", car, drive).samples)
        memory = detector.memory
    return memory
