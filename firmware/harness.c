/* Runs the sketch on a simulated ATmega328P, as a filter.
 *
 * Each line of standard input holds the millivolts on A0 to A7, and the chip runs until it has sent
 * one line, which goes to standard output. Two words do something else:
 *   reset   pulls the reset pin
 *   hang    stops the sampling timer's interrupt
 */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <simavr/avr_adc.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>

enum { CLOCK_HZ = 16000000, PATIENCE_S = 10, INPUTS = 8, TIMSK1 = 0x6F };

static FILE *wire;
static bool line_sent;

static void on_byte(avr_irq_t *irq, uint32_t byte, void *unused) {
  fputc(byte, wire);
  line_sent = byte == '\n';
}

static void skip_sleep(avr_t *avr, avr_cycle_count_t cycles) {}

static void connect_uart(avr_t *avr) {
  uint32_t flags = 0; /* neither echo the bytes nor sleep while the sketch polls */
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
  avr_irq_register_notify(
      avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_OUTPUT), on_byte, NULL);
}

static bool sample(avr_t *avr, char *millivolts) {
  for (int input = 0; input < INPUTS; input++)
    avr_raise_irq(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + input),
                  strtol(millivolts, &millivolts, 10));
  avr_cycle_count_t deadline = avr->cycle + (avr_cycle_count_t)PATIENCE_S * CLOCK_HZ;
  for (line_sent = false; !line_sent;) {
    int state = avr_run(avr);
    if (state == cpu_Done || state == cpu_Crashed || avr->cycle > deadline) return false;
  }
  return fflush(wire) == 0;
}

int main(int argc, char **argv) {
  wire = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO); /* simavr logs to standard output */

  elf_firmware_t firmware;
  if (argc != 2 || elf_read_firmware(argv[1], &firmware) != 0) {
    fprintf(stderr, "usage: harness SKETCH.elf\n");
    return 2;
  }
  avr_t *avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  avr_load_firmware(avr, &firmware);
  avr->frequency = CLOCK_HZ;
  avr->vcc = avr->avcc = 4600; /* USB, less the Nano's diode */
  avr->aref = 3300;
  avr->sleep = skip_sleep;
  connect_uart(avr);

  char line[128];
  while (fgets(line, sizeof line, stdin)) {
    if (strcmp(line, "reset\n") == 0) {
      avr_reset(avr);
    } else if (strcmp(line, "hang\n") == 0) {
      avr->data[TIMSK1] = 0;
    } else if (!sample(avr, line)) {
      fprintf(stderr, "the sketch sent no line in %d s\n", PATIENCE_S);
      return 1;
    }
  }
  return 0;
}
