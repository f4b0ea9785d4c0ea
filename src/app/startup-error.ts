/** A reason not to start that the user can put right. Its message is one line, shown without a stack. */
export class StartupError extends Error {
  override readonly name = 'StartupError';
}
