# A Home Assistant package that notifies a phone once for each alert. docs/broker.md has the steps.
# Change notify.mobile_app_my_phone, below, to your phone's action.

# A unit sends an alert again until the broker confirms it, so the ids already notified are kept
# here. Home Assistant restores them after a restart.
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

automation:
  - id: ethanose_notify
    alias: Notify a phone of alcohol vapour
    mode: queued
    max: 1000
    triggers:
      - trigger: mqtt
        topic: ethanose/+/alerts
        qos: 1
    conditions: "{{ trigger.payload_json is defined and trigger.payload_json.kind in ('raised', 'sustained') }}"
    actions:
      - variables:
          key: "{{ trigger.topic.split('/')[1] }}:{{ trigger.payload_json.id }}"
      # Checked here, in its turn in the queue, so that a repeat right behind its original is seen.
      - condition: "{{ key not in (state_attr('sensor.ethanose_notified', 'ids') or []) }}"
      - action: notify.mobile_app_my_phone
        data:
          title: >-
            {% set alert = trigger.payload_json -%}
            {{ 'Swab test' if alert.test else 'Alcohol vapour' }}
            {{ 'persists in' if alert.kind == 'sustained' else 'in' }} {{ trigger.topic.split('/')[1] }}
          message: >-
            {% set alert = trigger.payload_json -%}
            {{ as_local(as_datetime(alert.time)).strftime('%d %b %H:%M') if alert.clock_synced else 'Time unknown' }}
            {{- ', strongest at the ' ~ alert.strongest[0] if alert.strongest else '' }}.
      - event: ethanose_notified
        event_data:
          key: "{{ key }}"
      - wait_template: "{{ key in (state_attr('sensor.ethanose_notified', 'ids') or []) }}"
        timeout: 5
