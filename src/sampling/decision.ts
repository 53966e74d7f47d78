// What sampling has made of a trace, as the API shows it. The page imports this file: no Node here.
export const DECISIONS = ['waiting', 'kept', 'left_out'] as const;
export type Decision = (typeof DECISIONS)[number];
