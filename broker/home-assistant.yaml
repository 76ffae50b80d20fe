# A Home Assistant package that notifies a phone once for each alert, and of faults.
# docs/broker.md has the steps. Change notify.mobile_app_my_phone, below, to your phone's action.

# A unit sends an alert again until the broker confirms it, and repeats its state every minute, so
# what has been notified is kept here. Home Assistant restores it after a restart.
template:
  - triggers:
      - trigger: event
        event_type: ethanose_notified
    sensor:
      - name: Ethanose notified
        unique_id: ethanose_notified
        device_class: timestamp
        state: "{{ now() }}"
        attributes:
          ids: "{{ (this.attributes.get('ids', []) + [trigger.event.data.key])[-100:] }}"

script:
  ethanose_notify_once:
    alias: Notify a phone, unless this has been notified already
    mode: queued
    max: 1000
    sequence:
      # This is checked in its turn in the queue, so that a repeat right behind its original is seen.
      - condition: "{{ key not in (state_attr('sensor.ethanose_notified', 'ids') or []) }}"
      - action: notify.mobile_app_my_phone
        data:
          title: "{{ title }}"
          message: "{{ message }}"
          data:
            # Without these two, an idle Android phone holds the notification back.
            ttl: 0
            priority: high
            # This lets it through an iPhone's Focus.
            push:
              interruption-level: time-sensitive
      - event: ethanose_notified
        event_data:
          key: "{{ key }}"
      - wait_template: "{{ key in (state_attr('sensor.ethanose_notified', 'ids') or []) }}"
        timeout: 5

automation:
  - id: ethanose_notify
    alias: Notify a phone of alcohol vapour
    mode: queued
    max: 1000
    triggers:
      - trigger: mqtt
        topic: ethanose/+/alerts
        qos: 1
    # An alert that is `resent` is an old one, which a dashboard has asked for again.
    conditions: >-
      {% set alert = trigger.payload_json | default({'kind': ''}) -%}
      {{ alert.kind in ('raised', 'sustained') and not alert.get('resent') }}
    actions:
      - action: script.ethanose_notify_once
        data:
          key: "{{ trigger.topic.split('/')[1] }}:{{ trigger.payload_json.id }}"
          title: >-
            {% set alert = trigger.payload_json -%}
            {{ 'Test vapour' if alert.test else 'Alcohol vapour' }}
            {{ 'persists in' if alert.kind == 'sustained' else 'in' }} {{ trigger.topic.split('/')[1] }}
            {{- ' (simulated)' if alert.simulated else '' }}
          message: >-
            {% set alert = trigger.payload_json -%}
            {{ as_local(as_datetime(alert.time)).strftime('%d %b %H:%M') if alert.clock_synced else 'Time unknown' }}
            {{- ', up to %.1f times clean air' % alert.peak if alert.peak else '' }}
            {{- ', strongest at the ' ~ alert.strongest[0] if alert.strongest else '' }}.

  - id: ethanose_notify_fault
    alias: Notify a phone of a unit's fault
    mode: queued
    max: 1000
    triggers:
      - trigger: mqtt
        topic: ethanose/+/state
    # A unit that is blind for under 30 s, as when the engine cranks, is not worth a message.
    conditions: >-
      {% set unit = trigger.payload_json | default({'state': '', 'faults': []}) -%}
      {{ unit.time_s - (unit.get('since_s') or 0) >= 30 if unit.state == 'fault' else unit.faults | length > 0 }}
    actions:
      - action: script.ethanose_notify_once
        data:
          # Each kind of fault is notified once a day.
          key: >-
            {% set unit = trigger.payload_json -%}
            {{ trigger.topic.split('/')[1] }}:{{ unit.time[:10] }}:
            {{- 'blind' if unit.state == 'fault' else unit.faults | map(attribute='part') | join('+') }}
          title: >-
            {{ trigger.topic.split('/')[1] }}
            {{ 'cannot watch for alcohol vapour' if trigger.payload_json.state == 'fault' else 'needs attention' }}
          message: >-
            {% set unit = trigger.payload_json -%}
            {{ unit.fault or unit.faults | map(attribute='message') | join('. ') or 'It has a fault.' }}
