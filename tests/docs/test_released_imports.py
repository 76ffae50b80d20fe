"""Every name that the manual of 0.1.0 showed can still be imported from where it was."""

from pkgutil import resolve_name

import pytest

RELEASED = """
ethanose:Detector ethanose:GeneticSelector ethanose:Samples ethanose:load_model
ethanose:read_recording ethanose:subset_scores ethanose:EthanoseError
ethanose.detection:FrontEnd ethanose.detection:window_features
ethanose.impairment.gaze:label_samples ethanose.impairment.watch:window_features
ethanose.messaging.topics:alerts ethanose.messaging.broker:Broker ethanose.messaging.client:Client
ethanose.messaging.payloads:AlertMessage ethanose.messaging.payloads:decode
ethanose.recordings.reader:read_recordings ethanose.recordings.table:read_table
ethanose.recordings.dataset:read_dataset ethanose.recordings.writer:write_recording
ethanose.simulation:record_power_ons ethanose.simulation.saving:write_data_set
ethanose.training.cluster:dask_cluster ethanose.unit.clock:Clock ethanose.unit.service:Service
ethanose.unit.settings:Settings ethanose.unit.sources:play
"""


@pytest.mark.parametrize("name", RELEASED.split())
def test_it_is_where_the_manual_said(name):
    assert callable(resolve_name(name))
