// A small neural network. As in PyTorch, `forward` runs the layers in order, and `backward` runs
// them in reverse: each turns the loss's gradient in its output into the gradient in its input.
// A layer reuses its arrays from call to call, so copy a result that you want to keep.

// Numbers come from Python as 32-bit floats, written in base 64.
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  return Float64Array.from(new Float32Array(bytes.buffer));
}

class Layer {
  constructor({ inputs, outputs }) {
    this.input = new Float64Array(inputs);
    this.output = new Float64Array(outputs);
    this.inputGradient = new Float64Array(inputs);
  }
}

class Normalize extends Layer {
  constructor(description) {
    super(description);
    this.mean = unpack(description.mean); // one for each input
    this.std = unpack(description.std);
  }

  forward() {
    const { input, output, mean, std } = this;
    for (let i = 0; i < input.length; i++) output[i] = (input[i] - mean[i]) / std[i];
  }

  backward(gradient) {
    const { inputGradient, std } = this;
    for (let i = 0; i < gradient.length; i++) inputGradient[i] = gradient[i] / std[i];
  }
}

class ReLU extends Layer {
  forward() {
    const { input, output } = this;
    for (let i = 0; i < input.length; i++) output[i] = Math.max(0, input[i]);
  }

  backward(gradient) {
    const { input, inputGradient } = this;
    for (let i = 0; i < input.length; i++) inputGradient[i] = input[i] > 0 ? gradient[i] : 0;
  }
}

// Its weights can be trained: `backward` adds to their gradients, until the optimiser clears them.
class Linear extends Layer {
  constructor(description) {
    super(description);
    this.weight = unpack(description.weight); // a row for each output
    this.bias = unpack(description.bias);
    this.weightGradient = new Float64Array(this.weight.length);
    this.biasGradient = new Float64Array(this.bias.length);
  }

  forward() {
    const { input, output, weight, bias } = this;
    for (let o = 0; o < output.length; o++) {
      const row = o * input.length;
      let total = bias[o];
      for (let i = 0; i < input.length; i++) total += weight[row + i] * input[i];
      output[o] = total;
    }
  }

  backward(gradient) {
    const { input, inputGradient, weight, weightGradient, biasGradient } = this;
    inputGradient.fill(0);
    for (let o = 0; o < gradient.length; o++) {
      const slope = gradient[o];
      if (slope === 0) continue; // a ReLU that is off, as many are
      const row = o * input.length;
      biasGradient[o] += slope;
      for (let i = 0; i < input.length; i++) {
        weightGradient[row + i] += slope * input[i];
        inputGradient[i] += slope * weight[row + i];
      }
    }
  }
}

// For each place of a convolution's window, the inputs under it, and the weight that each meets.
// Where the window hangs over the image's edge, there are fewer.
function windows({ channels, side, kernel, stride, padding }) {
  const outputSide = Math.floor((side + 2 * padding - kernel) / stride) + 1;
  return range(outputSide ** 2).map((place) => {
    const top = Math.floor(place / outputSide) * stride - padding;
    const left = (place % outputSide) * stride - padding;
    const pixels = [];
    const taps = [];
    for (let tap = 0; tap < channels * kernel ** 2; tap++) {
      const channel = Math.floor(tap / kernel ** 2);
      const y = top + (Math.floor(tap / kernel) % kernel);
      const x = left + (tap % kernel);
      if (y < 0 || y >= side || x < 0 || x >= side) continue;
      pixels.push((channel * side + y) * side + x);
      taps.push(tap);
    }
    return { pixels: Int32Array.from(pixels), taps: Int32Array.from(taps) };
  });
}

// Images are square, and stored a channel at a time, row by row.
class Conv2d extends Layer {
  constructor(description) {
    super(description);
    this.weight = unpack(description.weight); // a row for each filter
    this.bias = unpack(description.bias);
    this.windows = windows(description);
    this.filterSize = this.weight.length / this.bias.length;
  }

  forward() {
    const { input, output, weight, bias, windows, filterSize } = this;
    for (let o = 0; o < output.length; o++) {
      const filter = Math.floor(o / windows.length);
      const row = filter * filterSize;
      const { pixels, taps } = windows[o % windows.length];
      let total = bias[filter];
      for (let i = 0; i < pixels.length; i++) total += weight[row + taps[i]] * input[pixels[i]];
      output[o] = total;
    }
  }

  backward(gradient) {
    const { inputGradient, weight, windows, filterSize } = this;
    inputGradient.fill(0);
    for (let o = 0; o < gradient.length; o++) {
      const slope = gradient[o];
      if (slope === 0) continue;
      const row = Math.floor(o / windows.length) * filterSize;
      const { pixels, taps } = windows[o % windows.length];
      for (let i = 0; i < pixels.length; i++) {
        inputGradient[pixels[i]] += slope * weight[row + taps[i]];
      }
    }
  }
}

class Network {
  constructor(descriptions) {
    const kinds = { Normalize, ReLU, Linear, Conv2d };
    this.layers = descriptions.map((description) => new kinds[description.kind](description));
    for (let i = 1; i < this.layers.length; i++) this.layers[i].input = this.layers[i - 1].output;
  }

  // The logits of one input.
  forward(input) {
    this.layers[0].input.set(input);
    for (const layer of this.layers) layer.forward();
    return this.layers.at(-1).output;
  }

  // From the loss's gradient in the latest logits, its gradient in their input.
  backward(gradient) {
    for (let i = this.layers.length - 1; i >= 0; i--) {
      this.layers[i].backward(gradient);
      gradient = this.layers[i].inputGradient;
    }
    return gradient;
  }
}

function argmax(values) {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[best]) best = i;
  return best;
}

function softmax(logits) {
  const largest = logits[argmax(logits)]; // taken off first, so that no power overflows
  const powers = [];
  for (const logit of logits) powers.push(Math.exp(logit - largest));
  const total = sum(powers);
  return powers.map((power) => power / total);
}

// The gradient of -log p[label] in the logits is p, with 1 taken off at the label.
function crossEntropyGradient(logits, label) {
  const gradient = softmax(logits);
  gradient[label] -= 1;
  return gradient;
}
