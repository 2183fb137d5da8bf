module Door
  def self.sign
    "open"
  end
end
