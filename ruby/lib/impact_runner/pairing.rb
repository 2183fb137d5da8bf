# frozen_string_literal: true

module ImpactRunner
  # Ties one file's cases, as the runner has them, to those that impact knows.
  module Pairing
    # Names repeat or hold timestamps, one-liners have none, and positions shift: no one key will do.
    # Each is a key, and which slots may use it. The second is for cases that are named from their source.
    STEPS = [
      [->(one) { [one.name, one.line] if one.name }, :itself.to_proc],
      [:name.to_proc, ->(slot) { slot.rank && slot.line.zero? }],
      [->(one) { one.line if one.line.positive? }, :itself.to_proc],
      [:name.to_proc, :itself.to_proc]
    ].freeze

    class << self
      # What was seen in this checkout is newer than the map, so it chooses first.
      def pair(items, slots)
        tiers = slots.partition(&:local)
        STEPS.each do |key, may_use|
          tiers.map! do |free|
            tried, others = free.partition(&may_use)
            others + pair_by(key, items, tried)
          end
        end
      end

      private

      # Gives the slots that are left.
      def pair_by(key, items, slots)
        return slots if slots.empty?

        waiting = items.reject(&:slot).group_by(&key)
        left = slots.group_by(&key).reject { |value, alike| value && pair_alike(waiting.fetch(value, []), alike) }
        left.values.flatten(1)
      end

      def pair_alike(items, slots)
        return false unless items.size == slots.size && (slots.one? || lines(items) == lines(slots))

        in_order(items).zip(in_order(slots)) { |item, slot| item.slot = slot }
        true
      end

      def lines(alike) = alike.map(&:line).sort

      def in_order(alike)
        alike.one? ? alike : alike.sort_by.with_index { |one, index| [one.locator.split(":").map(&:to_i), index] }
      end
    end
  end
end
