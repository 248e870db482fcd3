// PGD on Eq. 1 of Song et al., against an A-CNN. Its last logit is the dustbin's.

// The answer and the score for one image, and the gradient of λ D + CE in its pixels.
function assess(system, image, target, lambda) {
  const logits = [...system.network.forward(image)];
  const dustbin = logits.length - 1;
  const likeliest = argmax(logits.slice(0, dustbin));
  const score = logits[dustbin] - logits[likeliest]; // D is this over its spread on ID data

  const logitGradient = crossEntropyGradient(logits, target);
  logitGradient[dustbin] += lambda / system.spread;
  logitGradient[likeliest] -= lambda / system.spread;
  const gradient = system.network.backward(logitGradient).slice();

  const isAccepted = score <= system.threshold;
  const answer = argmax(logits);
  const hasSucceeded = isAccepted && answer === target;
  return { image, logits, score, gradient, answer, isAccepted, hasSucceeded };
}

// What `assess` finds at the clean image, and after each step.
function descend(system, clean, { target, epsilon, lambda, steps }) {
  const stepSize = (2.5 * epsilon) / steps; // enough to cross the whole budget
  const walk = [assess(system, clean, target, lambda)];
  for (let step = 0; step < steps; step++) {
    const { image, gradient } = walk[step];
    const next = image.map((pixel, i) => {
      const moved = pixel - stepSize * Math.sign(gradient[i]);
      const withinBudget = clamp(moved, clean[i] - epsilon, clean[i] + epsilon);
      return clamp(withinBudget, 0, 1);
    });
    walk.push(assess(system, next, target, lambda));
  }
  return walk;
}
