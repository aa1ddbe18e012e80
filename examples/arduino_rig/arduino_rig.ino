// A two-rotor rig for quietloop, on an Uno or Nano: two quadrature encoders and two H-bridges.
// docs/hardware.md has the wiring and the frames. Give ENABLE a pull-down resistor: pins float in a reset.

const long SUPPLY_MILLIVOLTS = 12000;  // across a motor at full duty
const uint8_t ENCODER_A[2] = {2, 3}, ENCODER_B[2] = {4, 5};  // pitch, yaw; A needs an interrupt
const uint8_t PWM[2] = {9, 10}, DIRECTION[2] = {7, 8};       // front, tail
const uint8_t ENABLE = 6;
const uint32_t REPORT_MICROS = 2000;

enum Order { ORDER_OFF, ORDER_DRIVE, ORDER_RESET };
enum Status { OFF, DRIVING, TIMED_OUT, BOOTED };  // the last two are locked until ORDER_RESET

struct __attribute__((packed)) Command {
  uint8_t marker[2]; uint16_t sequence; uint8_t order, timeout; int16_t millivolts[2]; uint16_t crc;
} command;
struct __attribute__((packed)) Report {
  uint8_t marker[2]; uint16_t echo; uint8_t status; int32_t counts[2]; uint16_t crc;
} report = {{0xA5, 'R'}, 0, BOOTED, {0, 0}, 0};

volatile int32_t counts[2];
uint32_t commandedAt, timeoutMillis, reportedAt;

// Both edges of A: two counts for each line of the encoder.
void count(uint8_t i) { counts[i] += digitalRead(ENCODER_A[i]) != digitalRead(ENCODER_B[i]) ? 1 : -1; }
void countPitch() { count(0); }
void countYaw() { count(1); }

uint16_t crc16(const void *frame, uint8_t size) {  // CRC-16/CCITT-FALSE
  uint16_t crc = 0xFFFF;
  for (uint8_t i = 0; i < size; i++) {
    crc ^= (uint16_t)((const uint8_t *)frame)[i] << 8;
    for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
}

void enter(uint8_t status) {  // the only place that touches the motors
  report.status = status;
  for (uint8_t i = 0; i < 2; i++) {
    long millivolts = status == DRIVING ? command.millivolts[i] : 0;
    long duty = labs(millivolts) * 255 / SUPPLY_MILLIVOLTS;
    digitalWrite(DIRECTION[i], millivolts < 0);
    analogWrite(PWM[i], duty < 255 ? duty : 255);
  }
  digitalWrite(ENABLE, status == DRIVING);
}

void obey() {
  report.echo = command.sequence;
  commandedAt = millis();
  timeoutMillis = 10UL * command.timeout;
  if (command.order == ORDER_RESET) {
    noInterrupts(); counts[0] = counts[1] = 0; interrupts();
    enter(OFF);
  } else if (report.status == OFF || report.status == DRIVING) {
    enter(command.order == ORDER_DRIVE ? DRIVING : OFF);
  }
}

void setup() {
  pinMode(ENABLE, OUTPUT);
  for (uint8_t i = 0; i < 2; i++) {
    pinMode(PWM[i], OUTPUT); pinMode(DIRECTION[i], OUTPUT);
    pinMode(ENCODER_A[i], INPUT_PULLUP); pinMode(ENCODER_B[i], INPUT_PULLUP);
  }
  enter(BOOTED);
  attachInterrupt(digitalPinToInterrupt(ENCODER_A[0]), countPitch, CHANGE);
  attachInterrupt(digitalPinToInterrupt(ENCODER_A[1]), countYaw, CHANGE);
  Serial.begin(115200);
}

void loop() {  // nothing here may wait, or the time-out would wait too
  if (report.status == DRIVING && millis() - commandedAt > timeoutMillis) enter(TIMED_OUT);

  if (Serial.available()) {  // slide a window along the bytes until it holds an intact frame
    uint8_t *window = (uint8_t *)&command;
    memmove(window, window + 1, sizeof command - 1);
    window[sizeof command - 1] = Serial.read();
    if (window[0] == 0xA5 && window[1] == 'C' && command.crc == crc16(window, sizeof command - 2)) obey();
  }

  if (micros() - reportedAt >= REPORT_MICROS && Serial.availableForWrite() >= (int)sizeof report) {
    reportedAt = micros();
    noInterrupts(); report.counts[0] = counts[0]; report.counts[1] = counts[1]; interrupts();
    report.crc = crc16(&report, sizeof report - 2);
    Serial.write((const uint8_t *)&report, sizeof report);
  }
}
