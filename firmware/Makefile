# make builds the sketch, make upload flashes it, make test runs it under simavr. See README.md.

BUILD ?= build
PYTHON ?= $(firstword $(wildcard ../.venv/bin/python) python3)

TARGET = ethanose_bridge
LOCAL_INO_SRCS = $(TARGET)/$(TARGET).ino
LOCAL_C_SRCS =
OBJDIR = $(BUILD)
BOARD_TAG = nano
BOARD_SUB ?= atmega328
ARDUINO_DIR ?= /usr/share/arduino
ARDUINO_QUIET = 1
# Debian's avr-gcc leaves DECIMAL_DIG out of float.h in C++, and the Arduino core uses it.
CXXFLAGS += -DDECIMAL_DIG=__DECIMAL_DIG__

include $(ARDUINO_DIR)/Arduino.mk

# Arduino.mk has made CC the cross compiler.
$(BUILD)/harness: harness.c
	mkdir -p $(BUILD)
	cc -O2 -Wall -o $@ $< -lsimavr -lelf

.PHONY: test
test:
	ETHANOSE_NO_SKIPS=1 $(PYTHON) -m pytest ../tests/firmware
