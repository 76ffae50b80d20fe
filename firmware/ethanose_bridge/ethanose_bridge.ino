// Ethanose serial bridge for the Arduino Nano: eight voltages out, twice a second.
// The line format is in ../README.md and the circuit in ../../hardware/README.md.

#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/crc16.h>

const uint32_t BAUD = 38400;  // 0.2% off at 16 MHz, where 57600 and 115200 are 2% off
const uint8_t RATE_HZ = 2;
const uint8_t INPUTS = 8;
const uint8_t READS = 10;  // so their sum is the mean in tenths of a count

volatile bool due = false;
uint32_t sequence = 0;

ISR(TIMER1_COMPA_vect) { due = true; }

// The old Nano bootloader, still on most clones, loops for ever after a watchdog reset. So the
// watchdog first interrupts and the sketch restarts itself; the reset follows only if that fails.
ISR(WDT_vect) {
  wdt_disable();
  UCSR0B = 0;  // no serial interrupt may run before Serial is set up again
  asm volatile("jmp 0");
}

void startWatchdog() {
  noInterrupts();
  MCUSR = 0;
  wdt_reset();
  WDTCSR = _BV(WDCE) | _BV(WDE);
  WDTCSR = _BV(WDIE) | _BV(WDE) | WDTO_2S;
  interrupts();
}

void startTimer() {
  TCCR1B = 0;
  TCCR1A = 0;
  TCNT1 = 0;
  TCCR1B = _BV(WGM12) | _BV(CS12);  // count to OCR1A at F_CPU / 256
  OCR1A = F_CPU / 256 / RATE_HZ - 1;
  TIMSK1 = _BV(OCIE1A);
}

uint16_t readTenths(uint8_t input) {
  analogRead(input);  // the sampling capacitor still holds the input before
  uint16_t sum = 0;
  for (uint8_t i = 0; i < READS; i++) sum += analogRead(input);
  return sum;
}

void sendLine() {
  char body[96];  // the longest is 26 characters, then 7 for each input
  int length = sprintf(body, "ETH1,%lu,%lu", sequence++, millis());
  for (uint8_t input = 0; input < INPUTS; input++) {
    uint16_t tenths = readTenths(input);
    length += sprintf(body + length, ",%u.%u", tenths / 10, tenths % 10);
  }
  uint16_t crc = 0xFFFF;
  for (int i = 0; i < length; i++) crc = _crc_xmodem_update(crc, body[i]);
  sprintf(body + length, "*%04X", crc);
  Serial.write('$');
  Serial.println(body);
}

void setup() {
  startWatchdog();
  // AREF is wired to 3V3. Any other reference would short that pin to the chip's own.
  analogReference(EXTERNAL);
  Serial.begin(BAUD);
  set_sleep_mode(SLEEP_MODE_IDLE);
  startTimer();
}

void loop() {
  if (due) {
    due = false;
    sendLine();
    wdt_reset();
  }
  sleep_mode();  // the interrupt behind millis() ends it within a millisecond
}
